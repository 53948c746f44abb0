"""Who may reach each route. Everyone else must be refused, and so must every method of the API that has no rule.

    P  the provider    C  the provider's colleague, who only buys    p  another provider
    B  the buyer       b  another buyer                              A  an admin
    U  a user whose sign-up is not approved                          N  no sign-in
    F  a peer, with a signed message                                 f  a node that is no peer

A line is: who, the methods, the thing whose id goes in the URL, and the routes by name, or by path if they have none.
A page that takes `*` serves any method, with the same check.
"""

from tests.support.factories import PASSWORD, SCHEMA

GROUPS = {"nobody": "", "members": "PCpBb", "buyers": "BCb", "approved": "PCpBbA", "users": "PCpBbAU"}
GROUPS["anyone"] = GROUPS["users"] + "N"

_API = """
anyone   GET        -          schema docs
approved GET        -          dataset-list dcat product-list order-list release-list upload-list ledger-list
approved GET        -          cap-request-list me token-list
approved POST       -          token-list
members  GET        -          wallet transfers receipts invitation-list
buyers   POST       -          quote-list quote-offers order-list invitation-list
Pp       POST       -          dataset-list
PpA      GET        -          location-service-list
approved GET        listed     dataset-detail dataset-budget dataset-joinable dataset-releases dataset-sample
approved GET        listed     dataset-versions
P        GET        listed     dataset-draft care-earnings care-erasures
P        PATCH      listed     dataset-detail
P        POST       listed     dataset-versions care-erasures care-erase-everything care-pause care-resume care-withdraw
P        POST       listed     care-widen care-take-off-sale care-put-on-sale care-readmit
P        GET,PUT    listed     sign-off-admission sign-off-erasure-date
P        GET        listed     sign-off-assessment sign-off-deployment-record
P        GET        delivered  sold-files sold-file
Pp       GET        -          own-event-list own-audit-csv
anyone   GET        -          public-listing-list
anyone   GET        listed     public-listing-detail public-listing-charts
nobody   GET        manual     public-listing-detail public-listing-charts
approved GET        -          attention
approved GET        listed     exhibit-charts
P        GET        draft      exhibit-charts
P        PUT        listed     exhibit-charts
approved GET        manual     pacing-pace
P        PUT,DELETE listed     pacing-pace
P        GET        listed     pacing-preview
P        GET        draft      dataset-detail dataset-draft dataset-budget dataset-joinable dataset-releases
P        GET        draft      dataset-sample dataset-versions
P        GET        failed     dataset-detail dataset-draft
P        DELETE     draft      dataset-detail
P        POST       draft      dataset-confirm dataset-reread dataset-review
P        GET,PUT,DELETE traces gateway-gateway
P        GET,POST   traces     gateway-tokens
PA       DELETE     app-token  token-detail
P        POST       traces     gateway-train dataset-change-ground
P        GET        upload     upload-detail
P        GET,DELETE held       upload-detail
P        POST       held       upload-resume
PA       GET        ledger     ledger-detail ledger-entries
P        GET        unspent    ledger-detail ledger-entries
P        POST       ledger     ledger-cap ledger-reserve
PA       GET        raise      cap-request-detail
A        POST       raise      cap-request-consent cap-request-decline
PBA      GET        order      order-detail order-full-options
PBA      GET        broken     order-detail
P        POST       order      order-approve order-reject
B        POST       order      order-cancel
approved GET        -          subscription-list
buyers   POST       -          subscription-list
PBA      GET        subscribed subscription-detail subscription-orders
P        POST       subscribed subscription-approve subscription-reject
B        POST       subscribed subscription-resume
PB       POST       subscribed subscription-end
B        GET        release    release-detail release-file release-series release-series-csv
B        GET        derived    release-detail release-file
P        GET        release    release-fidelity
P        POST       release    release-retire
nobody   GET        derived    release-fidelity
B        DELETE     invitation invitation-detail
BA       DELETE     token      token-detail
A        GET        -          budget-list peer-list sign-up-list organisation-list event-list ledger-csv audit-csv node
A        POST       -          peer-list organisation-list
A        GET,PATCH,DELETE peer peer-detail
A        GET        peer       statement-statement statement-lines
A        POST       peer       peer-harvest
A        GET,POST   peer       statement-settle
A        POST       sign-up    sign-up-approve sign-up-decline
A        GET        customer   payout-earnings wallet-top-up
A        POST       top-up     top-up-reverse
A        POST       customer   organisation-members wallet-top-up payout-pay-out
A        POST       customer   suspension-suspend suspension-reinstate
approved GET        -          member-list member-request-list
BA       PATCH      user       member-detail
A        DELETE     user       member-detail
B        POST       newcomer   member-request-consent
BA       POST       newcomer   member-request-decline
A        GET        -          admin-list
A        DELETE     admin      admin-detail
A        POST       listed     freeze-freeze freeze-unfreeze
"""
_PORTAL = """
anyone   GET        -          health
anyone   *          -          invitation
anyone   POST       -          sign-out
anyone   *          -          home
users    *          -          account
approved *          -          catalogue
approved *          -          dcat tokens
members  *          -          members wallet
buyers   *          -          purchases
Pp       *          -          sales datasets upload
anyone   *          listed     listing
approved *          manual     listing
approved *          listed     sample
P        *          listed     describe charts
P        *          draft      describe
nobody   *          draft      listing sample buy join
buyers   *          listed     buy join
buyers   *          release    resale
nobody   *          derived    resale fidelity retire
B        *          release    release derive download series series-csv
B        *          derived    release download
P        *          release    fidelity retire
PBA      *          order      order
PBA      *          broken     order
PBA      *          rejected   order
PBA      *          delivered  order
P        POST       order      approve reject
B        POST       order      cancel
buyers   *          listed     subscribe
nobody   *          draft      subscribe
members  *          -          subscriptions
PBA      *          subscribed subscription
PBA      *          ended      subscription
P        POST       subscribed approve-subscription reject-subscription
B        POST       subscribed resume-subscription
PB       POST       subscribed end-subscription
B        POST       invitation withdraw-invitation
B        POST       token      revoke
P        POST       app-token  revoke
P        *          listed     manage offer version withdraw reserve erase-people erase-everything
P        *          listed     widen readmit same-people pace
P        POST       listed     pause resume version-sale stop-pacing
P        *          listed     admission erasure-date assessment deployment-record
P        *          delivered  sold-file
Pp       *          -          own-audit own-audit-csv
P        *          held       review-version
P        POST       held       discard-version
P        *          manual     manage
P        *          draft      columns progress reread review ground
P        *          failed     columns
P        POST       draft      discard
P        *          traces     gateway gateway-settings ground
P        POST       traces     gateway-train gateway-remove
PA       *          ledger     ledger
P        *          unspent    ledger
P        *          ledger     cap
A        *          -          budgets system audit audit-csv ledger-csv stops payouts ceilings location-services
A        *          -          peers new-peer sign-ups organisations new-organisation unsent-mail admins
A        *          listed     freeze unfreeze
A        *          customer   suspend reinstate pay-out new-member top-up
A        *          top-up     reverse-top-up
A        *          member     deactivate
A        *          raise      consent
A        POST       raise      decline
BA       *          member     roles
B        POST       newcomer   consent-to-member
BA       POST       newcomer   decline-member
A        *          admin      remove-admin
A        POST       service    withdraw-service
A        *          peer       peer statement
A        POST       peer       harvest revoke-peer
A        POST       sign-up    approve-sign-up
A        *          sign-up    decline-sign-up
"""
# No user here has a second factor, so its pages take `nobody`.
_OTHERS = """
A        GET        -          metrics
nobody   *          -          api/
F        POST       -          federation/v1/listings federation/v1/quotes federation/v1/orders federation/v1/releases
F        POST       -          federation/v1/orders/cancel federation/v1/orders/file federation/v1/statement
F        POST       -          federation/v1/option-files
F        POST       -          federation/v1/joint/confirm federation/v1/joint/step federation/v1/orders/close
anyone   *          -          account_login account_signup account_logout account_reset_password
anyone   *          -          account_reset_password_from_key
anyone   GET        -          account_inactive account_email_verification_sent account_reset_password_done
anyone   GET        -          account_reset_password_from_key_done account_confirm_email
users    *          -          account_reauthenticate account_email account_change_password account_set_password
users    *          -          account_request_reauthentication_code account_confirm_reauthentication_code
users    *          -          mfa_reauthenticate mfa_activate_totp mfa_generate_recovery_codes
users    GET        -          mfa_index
users    *          -          account_confirm_login_code mfa_authenticate
nobody   *          -          mfa_deactivate_totp mfa_view_recovery_codes mfa_download_recovery_codes
"""


def _parse(table, namespace=""):
    for who, methods, subject, *routes in map(str.split, table.strip().splitlines()):
        for route in routes:
            yield namespace + route, methods.split(","), subject, GROUPS.get(who, who)


RULES = [*_parse(_API, "api:"), *_parse(_PORTAL, "portal:"), *_parse(_OTHERS)]


def bodies(subjects):
    """For the calls that read their body before they ask who sent it."""
    order = {"dataset": subjects["listed"], "product": "synthetic-table", "epsilon": 0.1}
    return {
        "api:quote-list": order,
        "api:quote-offers": order | {"epsilon": None},
        "api:order-list": order,
        "api:subscription-list": order,
        "api:invitation-list": {"email": "new@example.org", "buyer": True},
        "api:organisation-list": {"name": "New"},
        "api:organisation-members": {"username": "new", "password": PASSWORD, "buyer": True},
        "api:gateway-gateway": {"service": subjects["service"]},
        "api:dataset-confirm": {"schema": SCHEMA},
        "api:ledger-cap": {"epsilon_cap": 7},
        "api:ledger-reserve": {"share": 0.1},
    }
