"""SAR despeckling: SAR-DSCN (Qian, Zhang and Li), with Lee and Frost filters beside it."""
