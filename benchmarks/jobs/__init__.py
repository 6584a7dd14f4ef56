"""Every job as a user would do it, beside the simplest baseline and a MobileNet."""
