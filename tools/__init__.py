"""What builds, checks and measures Blindspot. This file keeps an installed package called tools from hiding it."""
