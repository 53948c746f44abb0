from rest_framework import serializers

from marketplace.accounts.models import Invitation, MemberRequest, Organisation, Token, User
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
    status = serializers.CharField(read_only=True, help_text="`active` or `revoked`.")
    secret = serializers.SerializerMethodField(help_text="Only in the answer that makes the token.")

    class Meta:
        model = Token
        fields = ["id", "status", "name", "prefix", "secret", "created_at", "revoked_at"]

    def get_secret(self, token: Token) -> str | None:
        return self.context.get("secret")


class SignUpSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="organisation_id", help_text="The organisation's.")
    name = serializers.CharField(source="organisation.name")
    username = serializers.CharField(source="user.username")
    email = serializers.CharField(source="user.email")
    is_verified = serializers.BooleanField(help_text="Whether they proved that the address is theirs.")
    is_provider = serializers.BooleanField()
    is_buyer = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class NewInvitationSerializer(Input):
    email = serializers.EmailField()
    provider = serializers.BooleanField(default=False)
    buyer = serializers.BooleanField(default=False)


class InvitationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Invitation
        fields = ["id", "email", "is_provider", "is_buyer", "created_at", "expires_at"]


class MemberSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="user_id", help_text="The user's.")
    username = serializers.CharField(source="user.username")
    organisation = OrganisationSerializer()
    is_provider = serializers.BooleanField()
    is_buyer = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class RolesSerializer(Input):
    provider = serializers.BooleanField(required=False)
    buyer = serializers.BooleanField(required=False)


class MemberRequestSerializer(serializers.ModelSerializer):
    organisation = OrganisationSerializer()
    asked_by = serializers.CharField(source="asked_by.username")

    class Meta:
        model = MemberRequest
        fields = ["id", "username", "organisation", "is_provider", "is_buyer", "asked_by", "created_at"]
