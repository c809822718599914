"""From a file's bytes to its hours."""

import io
from datetime import datetime

import numpy as np
import pandas as pd

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import QUANTITIES
from hazecast.inputs.files.options import FileOptions


def understand(data: bytes, options: FileOptions, notes: list[str]) -> Hours:
    frame = pd.read_csv(io.BytesIO(data), float_precision="round_trip")
    moments = [datetime.fromisoformat(text) for text in frame["time"]]
    times = np.array([int(moment.timestamp()) for moment in moments])
    rows = (times - times.min()) // HOUR
    values = np.full((rows.max() + 1, len(QUANTITIES)), np.nan)
    values[rows] = frame.reindex(columns=list(QUANTITIES)).to_numpy(float)
    notes.append(f"{len(values)} hours")
    return Hours(int(times.min()), values, options.zone or moments[-1].tzinfo)
