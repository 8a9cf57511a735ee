# shellcheck shell=bash
# R's survey package, which the extra suite compares estimates and standard errors with.
if ! Rscript -e 'library(survey)' >/dev/null 2>&1; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends r-cran-survey >/dev/null
fi
