// Opens a page, clicks the links that the further arguments name, and prints each page's address and text as JSON.
// A link is named by a selector.
const puppeteer = require("puppeteer-core");

(async () => {
  const [page, executablePath, ...links] = process.argv.slice(2);
  const args = ["--disable-background-networking", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
  const browser = await puppeteer.launch({executablePath, args});
  const tab = await browser.newPage();
  await tab.goto(`file://${page}`);
  const seen = [];
  const look = async () => seen.push({url: tab.url(), text: await tab.evaluate(() => document.body.innerText)});
  await look();
  for (const link of links) {
    await Promise.all([tab.waitForNavigation(), tab.click(link)]);
    await look();
  }
  console.log(JSON.stringify(seen));
  await browser.close();
})();
