"""Operations that span all services: backup, restore and the checks of `pkb doctor`."""
