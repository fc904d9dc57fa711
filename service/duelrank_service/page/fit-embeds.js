// For the page that embeds a table: makes each frame of this server as high as its content.

{
  const { origin } = new URL(document.currentScript.src);
  addEventListener("message", (event) => {
    const height = event.data?.duelrankHeight;
    if (event.origin !== origin || !Number.isFinite(height)) return;
    for (const frame of document.querySelectorAll("iframe"))
      if (frame.contentWindow === event.source) frame.style.height = `${height}px`;
  });
  // A frame may have told its height before this script ran.
  for (const frame of document.querySelectorAll("iframe"))
    if (frame.src.startsWith(`${origin}/`)) frame.contentWindow.postMessage("duelrankHeight", "*");
}
