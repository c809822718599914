# The agent and Mosquitto. docs/deployment.md has the steps, which begin with making the passwords.
services:
  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports:
      - "1883:1883"
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ../mosquitto/hazecast.conf:/etc/mosquitto/conf.d/hazecast.conf:ro
      - ../mosquitto/acl:/etc/mosquitto/acl:ro
      - ./passwd:/etc/mosquitto/passwd:ro
      - broker:/mosquitto/data

  hazecast:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    restart: unless-stopped
    depends_on:
      - mosquitto
    environment:
      HAZECAST_PASSWORD: ${HAZECAST_PASSWORD:?put the password of the user hazecast in .env}
    ports:
      - "127.0.0.1:8480:8480"
    volumes:
      - ./hazecast.toml:/etc/hazecast/hazecast.toml:ro
      - state:/var/lib/hazecast
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    mem_limit: 256m

volumes:
  broker:
  state:
