from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView
from rest_framework.routers import SimpleRouter

from marketplace.api.error_handling import unknown_path
from marketplace.api.views import (
    accounts,
    care,
    datasets,
    dcat,
    gateways,
    ledgers,
    members,
    orders,
    oversight,
    peers,
    statements,
    wallets,
)

router = SimpleRouter(use_regex_path=False)
router.register("datasets", datasets.Datasets, "dataset")
router.register("datasets", care.Care, "care")
router.register("datasets", gateways.Gateways, "gateway")
router.register("location-services", gateways.LocationServices, "location-service")
router.register("uploads", datasets.Uploads, "upload")
router.register("budgets", ledgers.Budgets, "budget")
router.register("ledgers", ledgers.Ledgers, "ledger")
router.register("cap-requests", ledgers.CapRequests, "cap-request")
router.register("products", orders.Products, "product")
router.register("quotes", orders.Quotes, "quote")
router.register("orders", orders.Orders, "order")
router.register("releases", orders.Releases, "release")
router.register("peers", peers.Peers, "peer")
router.register("peers", statements.Statements, "statement")
router.register("sign-ups", members.SignUps, "sign-up")
router.register("invitations", members.Invitations, "invitation")
router.register("members", members.Members, "member")
router.register("member-requests", members.MemberRequests, "member-request")
router.register("admins", accounts.Admins, "admin")
router.register("tokens", accounts.Tokens, "token")
router.register("organisations", accounts.Organisations, "organisation")
router.register("organisations", wallets.TopUps, "wallet")
router.register("top-ups", wallets.Reversals, "top-up")
router.register("organisations", oversight.Payouts, "payout")
router.register("organisations", oversight.Suspensions, "suspension")
router.register("datasets", oversight.Freezes, "freeze")
router.register("audit", oversight.Events, "event")

calls = [
    *router.urls,
    path("releases/<uuid:pk>/files/<str:name>", orders.Releases.as_view({"get": "file"}), name="release-file"),
    path("catalogue.jsonld", dcat.Dcat.as_view({"get": "retrieve"}), name="dcat"),
    path("exports/ledger.csv", oversight.Exports.as_view({"get": "ledger"}), name="ledger-csv"),
    path("exports/audit.csv", oversight.Exports.as_view({"get": "audit_log"}), name="audit-csv"),
    path("node/", peers.Node.as_view({"get": "retrieve"}), name="node"),
    path("me/", accounts.Me.as_view({"get": "retrieve"}), name="me"),
    path("wallet/", wallets.Wallet.as_view({"get": "retrieve"}), name="wallet"),
    path("wallet/transfers/", wallets.Wallet.as_view({"get": "transfers"}), name="transfers"),
    path("wallet/receipts/", wallets.Wallet.as_view({"get": "receipts"}), name="receipts"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerView.as_view(url_name="api:schema"), name="docs"),
]

app_name = "api"
urlpatterns = [path("v1/", include(calls)), re_path("", unknown_path)]
