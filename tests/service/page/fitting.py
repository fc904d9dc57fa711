"""See whether a screen fits a small phone."""

# Monospaced letters are about 0.6 em on any machine, so these are wider than any text font's.
# Named only once, the family would also shrink the default size.
FONTS = {
    "installed": "",
    "wide": "* { font-family: monospace, monospace !important; letter-spacing: 0.15em !important }",
}

_MISFITS = """() => [...document.querySelectorAll("html, .card, .standings :is(th, td)")]
    .filter((box) => getComputedStyle(box).textOverflow !== "ellipsis")
    .filter((box) => !box.matches(".item, .interval") && box.scrollWidth > box.clientWidth)
    .map((box) => `${box.tagName}.${box.className}: ${box.scrollWidth} in ${box.clientWidth}`)
"""


def on_a_phone(visit, url, font, **options):
    page = visit(url, viewport={"width": 320, "height": 700}, color_scheme="dark", **options)
    page.add_init_script(f"""
        const sheet = new CSSStyleSheet();
        sheet.replaceSync({FONTS[font]!r});
        document.adoptedStyleSheets = [sheet];
    """)
    page.reload()
    return page


def misfits(page):
    """The page, cards and figures' cells whose content is wider than they are."""
    return page.evaluate(_MISFITS)
