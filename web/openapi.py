"""Prints the OpenAPI schema, from which `npm run types` generates the API's types."""

import json

from pkb.common.settings import Settings
from pkb_gateway.app import create_app

print(json.dumps(create_app(Settings()).openapi()))
