"""django-cas-server on loopback, in its own environment. It accepts any name and prints its URL."""

import secrets
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import django
from django.conf import settings

settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
    INSTALLED_APPS=[
        *(f"django.contrib.{name}" for name in ("auth", "contenttypes", "sessions", "messages")),
        "cas_server",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    STATIC_URL="/static/",
    CAS_AUTH_CLASS=f"{__name__}.AnyUser",
    # By default it asks PyPI for its latest version, and its pages load assets from a CDN.
    CAS_NEW_VERSION_HTML_WARNING=False,
    CAS_NEW_VERSION_EMAIL_WARNING=False,
    CAS_COMPONENT_URLS=dict.fromkeys(
        ("bootstrap3_css", "bootstrap3_js", "html5shiv", "respond", "jquery"), "data:text/css,"
    ),
)
django.setup()


class AnyUser:
    def __init__(self, username):
        self.username = username

    def test_password(self, password):
        return bool(password)

    def attributs(self):
        return {
            "displayName": "测试学生",
            "studentNumber": self.username.lstrip("abcdefghijklmnopqrstuvwxyz"),
        }


class ThreadingServer(ThreadingMixIn, WSGIServer):
    """A browser opens idle connections, which would block a server with one thread."""


if __name__ == "__main__":
    from cas_server.models import ServicePattern
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.urls import include, path

    urlpatterns = [path("cas/", include("cas_server.urls", namespace="cas_server"))]
    call_command("migrate", verbosity=0, skip_checks=True)
    service = ServicePattern.objects.create(name="loopback", pattern=r"^http://127\.0\.0\.1:")
    service.attributs.create(name="*")
    server = make_server("127.0.0.1", 0, get_wsgi_application(), ThreadingServer)
    print(f"http://127.0.0.1:{server.server_port}/cas", flush=True)
    server.serve_forever()
