// Runs in the project of shop.rs, whose agent stands still in its last task until ../hold is removed.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const playwright = require("@playwright/test");

const [url, server, markup, secret] = process.argv.slice(1);
const expect = playwright.expect.configure({ timeout: 90_000 });

async function inspect(page) {
  await expect(page.locator("#attention .command code")).toContainText("ralph-loop --retry");
  await expect(page.locator("#timeline .job .bar.refused")).toHaveCount(3);
  await expect(page.locator("#timeline .job .bar.closed")).toHaveCount(2);
  await expect(page.locator("#timeline .gate .bar")).toHaveCount(5);
  await page.locator(".row", { hasText: `Cart ${markup}` }).click();
  const detail = page.locator("#detail");
  await expect(detail.locator("h3")).toHaveText(`Cart ${markup}`);
  await expect(detail.locator(".pill")).toHaveText("red-green");
  await expect(detail.locator("li", { hasText: "<i>cart" })).toBeVisible();
  await expect(detail.getByText(`+right ${markup}`)).toBeVisible();
  await expect(page.locator("#tasks path.lit:not(.implied)")).toHaveCount(1);
  await detail.getByText("Attempt 1").click();
  await expect(detail.locator(".attempt[open] .output").last()).toContainText(markup);
  await expect(page.locator("img, main b b, .output *, .diff div *")).toHaveCount(0);
  expect(await page.content()).not.toContain(secret);

  await page.getByRole("button", { name: "parked 1" }).click();
  await expect(page.locator(".row")).toHaveCount(1);
  await page.getByRole("button", { name: "all 3" }).click();
  await page.getByRole("searchbox").fill("RECEIPT");
  await expect(page.locator(".row .name")).toHaveText(["Receipt"]);
}

async function main() {
  const browser = await playwright.chromium.launch({ executablePath: process.env.CHROMIUM });
  const page = await browser.newPage();
  const faults = [];
  page.setDefaultTimeout(90_000);
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => [url, "file:"].some((own) => request.url().startsWith(own)) || faults.push(request.url()));
  try {
    await page.goto(url);
    await expect(page.locator("#live .output")).toContainText(`working on receipt: ${markup}`);
    await expect(page.locator("#summary .pill")).toHaveText("running");
    await expect(page.locator("#timeline .bar.running")).toHaveCount(1);
    await expect(page.locator("img")).toHaveCount(0);
    execFileSync("ralph-status", ["--html", "../evening.html"]);
    fs.rmSync("../hold");
    await expect(page.locator("#summary .pill")).toHaveText("stopped");
    await expect(page.locator("#summary")).toContainText("2 of 3");
    await expect(page.locator("#live")).toBeHidden();
    await inspect(page);

    for (const [colorScheme, colour] of [["light", "rgb(247, 247, 245)"], ["dark", "rgb(19, 21, 23)"]]) {
      await page.emulateMedia({ colorScheme });
      await expect(page.locator("body")).toHaveCSS("background-color", colour);
    }
    execFileSync("ralph-status", ["--html", "../night.html"]);
    await page.goto(`file://${fs.realpathSync("../night.html")}`);
    await inspect(page);
    await expect(page.locator("#trouble")).toBeHidden();
    await page.goto(`file://${fs.realpathSync("../evening.html")}`);
    await expect(page.locator("#trouble")).toContainText("while the run was going on");
    expect(faults).toEqual([]);

    await page.goto(url);
    process.kill(Number(server));
    await expect(page.locator("#summary .pill")).toHaveText("disconnected");
    console.log("all was seen");
  } finally {
    await browser.close();
  }
}

main();
