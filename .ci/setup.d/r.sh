# shellcheck shell=bash
# R's survey package, which the extra suite compares estimates and standard errors with.
Rscript -e 'library(survey)' >/dev/null 2>&1 || apt_install r-cran-survey
