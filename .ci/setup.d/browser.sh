# shellcheck shell=bash
# Chromium and Playwright, which the extra suite opens the report and the review with.
command -v chromium >/dev/null || apt_install chromium
command -v npm >/dev/null || apt_install npm
CHROMIUM=$(command -v chromium)

PLAYWRIGHT=$TOOLS/browser/node_modules/playwright-core
if [ ! -d "$PLAYWRIGHT" ]; then
    npm install --prefix "$TOOLS/browser" --no-audit --no-fund --silent playwright-core@1.64.1
fi
export CHROMIUM PLAYWRIGHT
