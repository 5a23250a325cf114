"""Prints the daemon's and the fleet's routes as OpenAPI, from which the console takes its types."""

import json

from umi_daemon.web.app import ROUTES
from umi_daemon.web.fleet.routes import routes as fleet_routes
from umi_daemon.web.openapi import describe

print(json.dumps(describe([*ROUTES, *fleet_routes])))
