from rest_framework import serializers

from marketplace.accounts.models import Organisation, Token, User
from marketplace.api.fields import Credits, Input
from marketplace.billing.models import Transfer


class NameSerializer(Input):
    name = serializers.CharField()


class OrganisationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Organisation
        fields = ["id", "name"]


class NewMemberSerializer(Input):
    username = serializers.CharField()
    password = serializers.CharField(trim_whitespace=False)
    provider = serializers.BooleanField(default=False)
    buyer = serializers.BooleanField(default=False)


class UserSerializer(serializers.ModelSerializer):
    organisation = OrganisationSerializer(allow_null=True)

    class Meta:
        model = User
        fields = ["id", "username", "organisation", "is_provider", "is_buyer", "is_admin"]


class TokenSerializer(serializers.ModelSerializer):
    status = serializers.SerializerMethodField(help_text="`active` or `revoked`.")
    secret = serializers.SerializerMethodField(help_text="Only in the answer that makes the token.")

    class Meta:
        model = Token
        fields = ["id", "status", "name", "prefix", "secret", "created_at", "revoked_at"]

    def get_status(self, token: Token) -> str:
        return "revoked" if token.revoked_at else "active"

    def get_secret(self, token: Token) -> str | None:
        return self.context.get("secret")


class WalletSerializer(serializers.Serializer):
    available = Credits()
    held = Credits(help_text="By open orders.")
    earned = Credits(help_text="From sales.")


class TopUpSerializer(Input):
    amount = Credits()
    memo = serializers.CharField(required=False, allow_blank=True)


class TransferSerializer(serializers.ModelSerializer):
    amount = Credits()
    payer = serializers.CharField(source="source.name")
    payee = serializers.CharField(source="target.name")

    class Meta:
        model = Transfer
        fields = ["id", "kind", "amount", "payer", "source_account", "payee", "target_account", "memo", "created_at"]


class ReceiptSerializer(TransferSerializer):
    order = serializers.UUIDField(source="settles.order.pk")

    class Meta(TransferSerializer.Meta):
        fields = ["id", "order", "amount", "payer", "payee", "memo", "created_at"]
