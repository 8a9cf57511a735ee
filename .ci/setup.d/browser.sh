# shellcheck shell=bash
# Chromium and Playwright, which the extra suite opens the report and the review with.
browser_needs=()
command -v chromium >/dev/null || browser_needs+=(chromium)
command -v npm >/dev/null || browser_needs+=(npm)
if [ ${#browser_needs[@]} -gt 0 ]; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${browser_needs[@]}" >/dev/null
fi
CHROMIUM=$(command -v chromium)

PLAYWRIGHT=$TOOLS/browser/node_modules/playwright-core
if [ ! -d "$PLAYWRIGHT" ]; then
    npm install --prefix "$TOOLS/browser" --no-audit --no-fund --silent playwright-core@1.64.1
fi
export CHROMIUM PLAYWRIGHT
