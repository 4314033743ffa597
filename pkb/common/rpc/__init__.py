"""gRPC between the services: authentication, errors, deadlines and request ids."""
