import asyncio

from api.web.views.memo import Memo


def test_the_memo_forgets_what_was_asked_for_longest_ago():
    memo, made = Memo(25_000), []

    async def ask(key):
        async def make():
            made.append(key)
            return bytes(10_000)

        await memo.get(key, make)

    async def ask_all():
        for key in "abacab":
            await ask(key)

    asyncio.run(ask_all())
    assert made == list("abcb")
