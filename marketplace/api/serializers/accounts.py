from rest_framework import serializers

from marketplace.accounts.models import Organisation, Token, User
from marketplace.api.fields import Input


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
