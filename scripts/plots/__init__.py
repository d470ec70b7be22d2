"""The pictures of scripts/plot, one module each. Each gives a figure, or None if it has no data."""
from . import bandwidth, break_even, roofline, scaling

PICTURES = {"roofline": roofline.draw, "bandwidth": bandwidth.draw, "break-even": break_even.draw,
            "scaling": scaling.draw}
