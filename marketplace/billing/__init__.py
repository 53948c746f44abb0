"""Wallets, prices, receipts and earnings."""
