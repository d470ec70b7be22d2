"""The pictures of scripts/plot. Those of reports each give a figure, or None without data."""
from . import bandwidth, break_even, roofline, scaling

PICTURES = {"roofline": roofline.draw, "bandwidth": bandwidth.draw, "break-even": break_even.draw,
            "scaling": scaling.draw}
