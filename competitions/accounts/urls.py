from django.urls import include, path

from competitions.accounts import verification, views

account_patterns = [
    path("tokens/", views.tokens, name="tokens"),
    path("tokens/<int:token>/revoke/", views.revoke_token, name="revoke_token"),
    path("delete/", views.delete_account, name="delete_account"),
    # These stand in front of django-allauth's routes of the same names.
    path("signup/", views.SignupView.as_view(), name="account_signup"),
    path("email/", views.address, name="account_email"),
    path("confirm-email/", verification.link_sent, name="account_email_verification_sent"),
    path("password/reset/", views.reset_password, name="account_reset_password"),
    path("password/reset/done/", views.reset_mail_sent, name="account_reset_password_done"),
    path("oidc/<provider_id>/login/", views.provider_login, name="openid_connect_login"),
    path("", include("allauth.urls")),
]

urlpatterns = [path("accounts/", include(account_patterns))]
