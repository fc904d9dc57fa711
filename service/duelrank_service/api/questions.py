"""Routes that answer questions about a ranking: how two sides compare, and how fragile it is."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1/boards/{board}", tags=["rankings"])
