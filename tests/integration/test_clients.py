import asyncio

from tests.engine.dropping import Client
from tests.integration.recipes import require
from tests.support import PlanTest


def setUpModule():
    require("requests", "httpx", "aiohttp")


class Requests(Client, PlanTest):
    def post(self, url, body):
        import requests

        with requests.Session() as session:
            session.trust_env = False
            return session.post(url, body).text


class Httpx(Client, PlanTest):
    def post(self, url, body):
        import httpx

        return httpx.post(url, content=body, trust_env=False).text


class AsyncHttpx(Client, PlanTest):
    def post(self, url, body):
        import httpx

        async def post():
            async with httpx.AsyncClient(trust_env=False) as client:
                return (await client.post(url, content=body)).text

        return asyncio.run(post())


class Aiohttp(Client, PlanTest):
    def post(self, url, body):
        import aiohttp

        async def post():
            async with aiohttp.ClientSession() as session, session.post(url, data=body) as reply:
                return await reply.text()

        return asyncio.run(post())
