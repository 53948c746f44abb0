from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView
from rest_framework.routers import SimpleRouter

from marketplace.api.error_handling import unknown_path
from marketplace.api.views import (
    accounts,
    care,
    datasets,
    gateways,
    ledgers,
    operations,
    orders,
    pacing,
    peers,
    sign_off,
    subscriptions,
    wallets,
    window,
)

router = SimpleRouter(use_regex_path=False)
router.register("datasets", datasets.Datasets, "dataset")
router.register("datasets", care.Care, "care")
router.register("datasets", sign_off.SignOff, "sign-off")
router.register("datasets", pacing.Pacing, "pacing")
router.register("datasets", gateways.Gateways, "gateway")
router.register("datasets", window.Charts, "exhibit")
router.register("public-listings", window.PublicListings, "public-listing")
router.register("location-services", gateways.LocationServices, "location-service")
router.register("uploads", datasets.Uploads, "upload")
router.register("budgets", ledgers.Budgets, "budget")
router.register("ledgers", ledgers.Ledgers, "ledger")
router.register("cap-requests", ledgers.CapRequests, "cap-request")
router.register("products", orders.Products, "product")
router.register("quotes", orders.Quotes, "quote")
router.register("orders", orders.Orders, "order")
router.register("orders", sign_off.SoldFiles, "sold")
router.register("own-audit", sign_off.OwnEvents, "own-event")
router.register("releases", orders.Releases, "release")
router.register("subscriptions", subscriptions.Subscriptions, "subscription")
router.register("peers", peers.Peers, "peer")
router.register("peers", peers.Statements, "statement")
router.register("sign-ups", accounts.SignUps, "sign-up")
router.register("invitations", accounts.Invitations, "invitation")
router.register("members", accounts.Members, "member")
router.register("member-requests", accounts.MemberRequests, "member-request")
router.register("admins", accounts.Admins, "admin")
router.register("tokens", accounts.Tokens, "token")
router.register("organisations", accounts.Organisations, "organisation")
router.register("organisations", wallets.TopUps, "wallet")
router.register("top-ups", wallets.Reversals, "top-up")
router.register("organisations", operations.Payouts, "payout")
router.register("organisations", operations.Suspensions, "suspension")
router.register("datasets", operations.Freezes, "freeze")
router.register("audit", operations.Events, "event")

calls = [
    *router.urls,
    path("releases/<uuid:pk>/files/<str:name>", orders.Releases.as_view({"get": "file"}), name="release-file"),
    path("releases/<uuid:pk>/series.csv", orders.Releases.as_view({"get": "series_csv"}), name="release-series-csv"),
    path("catalogue.jsonld", datasets.Dcat.as_view({"get": "retrieve"}), name="dcat"),
    path("exports/ledger.csv", operations.Exports.as_view({"get": "ledger"}), name="ledger-csv"),
    path("exports/audit.csv", operations.Exports.as_view({"get": "audit_log"}), name="audit-csv"),
    path("exports/own-audit.csv", sign_off.OwnEvents.as_view({"get": "export"}), name="own-audit-csv"),
    path("orders/<uuid:pk>/sold/<str:name>", sign_off.SoldFiles.as_view({"get": "file"}), name="sold-file"),
    path("node/", peers.Node.as_view({"get": "retrieve"}), name="node"),
    path("me/", accounts.Me.as_view({"get": "retrieve"}), name="me"),
    path("me/attention/", window.Attention.as_view({"get": "retrieve"}), name="attention"),
    path("wallet/", wallets.Wallet.as_view({"get": "retrieve"}), name="wallet"),
    path("wallet/transfers/", wallets.Wallet.as_view({"get": "transfers"}), name="transfers"),
    path("wallet/receipts/", wallets.Wallet.as_view({"get": "receipts"}), name="receipts"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerView.as_view(url_name="api:schema"), name="docs"),
]

app_name = "api"
urlpatterns = [path("v1/", include(calls)), re_path("", unknown_path)]
