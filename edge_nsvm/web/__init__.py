"""The page that shows a run's cameras and their history. Teaching adds its panel to it."""
