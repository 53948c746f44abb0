"""The currencies that may stand before or after a number."""

import re

# ISO 4217 and its recent past, but for ALL, CUP and TOP, which before a number are more often words.
_CODES = """
    AED AFN AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF CLP CNY
    COP CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS
    INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP
    MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR
    SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF
    XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
# A sign that several currencies share stands for the commonest, since it only matters whether a column has two.
_SIGNS = {
    "USD": "$ US$ $US U$S",
    "AUD": "A$ AU$",
    "CAD": "C$ CA$ $CA",
    "NZD": "NZ$",
    "HKD": "HK$",
    "SGD": "S$",
    "TWD": "NT$",
    "MXN": "MX$",
    "BRL": "R$",
    "EUR": "€ Euro euro euros",
    "GBP": "£",
    "JPY": "¥ ￥ 円",
    "CNY": "元 RMB CN¥",
    "INR": "₹ Rs Rs.",
    "KRW": "₩ 원",
    "RUB": "₽ руб руб.",
    "TRY": "₺ TL",
    "ILS": "₪",
    "VND": "₫",
    "PHP": "₱",
    "THB": "฿",
    "UAH": "₴ грн",
    "NGN": "₦",
    "SEK": "kr kr. Kr Kr.",
    "PLN": "zł",
    "CZK": "Kč",
    "HUF": "Ft",
    "RON": "lei",
    "CHF": "Fr. SFr.",
    "IDR": "Rp Rp.",
    "MYR": "RM",
}
CODE_OF = {sign: code for code, signs in _SIGNS.items() for sign in signs.split()}

CURRENCY = "|".join([r"[A-Z]{3}", *map(re.escape, sorted(CODE_OF, key=len, reverse=True))])
"""A pattern for what may be a currency."""

CODE_OF |= {code: code for code in _CODES.split()}
