from hazecast.air.positions import Position
from hazecast.web.station_map import HEIGHT, WIDTH, lay_out
from support.networks import POSITIONS


def test_north_is_up_and_the_scale_bar_is_true():
    drawn = lay_out(POSITIONS)
    (yard_x, yard_y), (west_x, _), (_, south_y) = (drawn.points[name] for name in ("yard", "west", "south-west"))
    assert south_y > yard_y
    assert round((yard_x - west_x) / drawn.bar_length * drawn.bar_km) == 30
    assert all(0 < x < WIDTH and 0 < y < HEIGHT for x, y in drawn.points.values())


def test_stations_in_one_place_fit_and_one_alone_has_no_map():
    place = Position(1, 2)
    assert set(lay_out({"a": place, "b": place}).points.values()) == {(WIDTH / 2, HEIGHT / 2)}
    assert lay_out({"a": place}) is None
