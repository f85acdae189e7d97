"""The report: one offline page that shows what a run did."""
