"""One evaluation for every task: its findings, as JSON, as text and as a page."""
