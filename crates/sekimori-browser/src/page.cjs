// Playwright MCP runs this for each new tab. It is no part of the gate: if it fails, the proxy refuses the browser and
// the boundary withholds the snapshot.

const signedIn = new WeakMap();

// Chromium remembers a proxy's password, so it is given once. Playwright's own way slows every request.
async function signIn(page) {
  const { SEKIMORI_PROXY_USER: username, SEKIMORI_PROXY_PASSWORD: password, SEKIMORI_PROXY_PAGE: url } = process.env;
  const session = await page.context().newCDPSession(page);
  const send = (method, parameters) => session.send(method, parameters).catch(() => {});
  session.on("Fetch.requestPaused", ({ requestId }) => send("Fetch.continueRequest", { requestId }));
  session.on("Fetch.authRequired", ({ requestId }) =>
    send("Fetch.continueWithAuth", {
      requestId,
      authChallengeResponse: { response: "ProvideCredentials", username, password },
    }),
  );
  await send("Fetch.enable", { handleAuthRequests: true });
  await send("Page.navigate", { url });
  await session.detach();
}

// These two run in the page. A value also shows in the names of what holds its box, so it is taken out of the box.
// A box stays secret after "show password" has changed its type.
function blank(inputs) {
  const key = Symbol.for("sekimori.password");
  for (const input of inputs.filter((it) => it.type === "password" || key in it)) {
    input[key] = input.value || input[key] || "";
    input.value = "";
  }
}

function restore(inputs) {
  const key = Symbol.for("sekimori.password");
  const secret = inputs.filter((it) => it.type === "password" || key in it);
  const wasBlank = secret.every((input) => input.value === "");
  for (const input of secret) {
    input.value ||= input[key] ?? "";
    input[key] = "";
  }
  return wasBlank;
}

function inEachFrame(page, action) {
  const loaded = page.frames().filter((frame) => frame.url() !== "");
  return Promise.all(loaded.map((frame) => frame.locator("input").evaluateAll(action).catch(() => false)));
}

async function withoutPasswords(page, snapshot) {
  // A frame that loads meanwhile can bring a password of its own.
  for (let attempt = 0; attempt < 3; attempt++) {
    await inEachFrame(page, blank);
    const [taken] = await Promise.allSettled([snapshot()]);
    const wereBlank = await inEachFrame(page, restore);
    if (taken.status === "rejected") throw taken.reason;
    if (wereBlank.every(Boolean)) return `${taken.value}\n# passwords removed`;
  }
  throw new Error("The page kept changing. Take another snapshot.");
}

module.exports.default = async ({ page }) => {
  const snapshot = page.ariaSnapshot.bind(page);
  // Playwright waits its whole timeout for a frame that never loads, such as a lazy one, and then leaves it out.
  page.ariaSnapshot = (options) => withoutPasswords(page, () => snapshot({ ...options, timeout: 5000 }));
  if (!signedIn.has(page.context())) signedIn.set(page.context(), signIn(page));
  await signedIn.get(page.context());
};
