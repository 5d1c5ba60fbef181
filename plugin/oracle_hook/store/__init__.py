"""Where state lives and how it is written. The hook's silent path uses these modules, so they import almost nothing."""
