"""Real Chromium on local pages that lure and trick, with and without the boundary."""
