"""Buy and sell differentially private releases at a Stoa market. Start with `Market(url, token)`."""

from stoa.datasets import Dataset
from stoa.downloads import File
from stoa.errors import (
    BadAnswer,
    BudgetExceeded,
    ChecksumMismatch,
    Conflict,
    Forbidden,
    InsufficientCredits,
    InvalidInput,
    NotAuthenticated,
    NotDelivered,
    NotFound,
    NotListed,
    PriceTooHigh,
    RateLimited,
    Refused,
    StillWaiting,
    StoaError,
    Unavailable,
    Unreachable,
)
from stoa.market import Market
from stoa.orders import Order
from stoa.progress import Progress
from stoa.quotes import Quote
from stoa.releases import Release
from stoa.subscriptions import Subscription
from stoa.uploads import Upload

__all__ = [
    "BadAnswer",
    "BudgetExceeded",
    "ChecksumMismatch",
    "Conflict",
    "Dataset",
    "File",
    "Forbidden",
    "InsufficientCredits",
    "InvalidInput",
    "Market",
    "NotAuthenticated",
    "NotDelivered",
    "NotFound",
    "NotListed",
    "Order",
    "PriceTooHigh",
    "Progress",
    "Quote",
    "RateLimited",
    "Refused",
    "Release",
    "StillWaiting",
    "StoaError",
    "Subscription",
    "Unavailable",
    "Unreachable",
    "Upload",
]
