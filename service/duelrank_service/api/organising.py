"""Routes with which an organiser starts and runs a board from the page."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1/boards/{board}", tags=["organising"])
