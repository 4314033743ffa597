"""Collections, with their members, invitations and word lists."""

from pkb_gateway.routes.collections import invitations, lifecycle, members, word_lists

MODULES = (lifecycle, invitations, members, word_lists)
