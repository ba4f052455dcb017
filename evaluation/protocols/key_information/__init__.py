"""The fields of receipts and forms."""
