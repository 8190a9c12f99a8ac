"""The closed-form side: MLE, exact posterior, predictive and evidence."""
