# Add this job to .gitlab-ci.yml, and copy gate.toml to the root of your repository.
# Set the CI variable FPGUARD_SOURCE to where pip finds fpguard: a wheel, or git+URL@COMMIT.
forgery-gate:
  image: python:3.14
  timeout: 30 minutes
  script:
    - pip install "${FPGUARD_SOURCE:?Set the variable FPGUARD_SOURCE}"
    - status=0
    - fpguard gate --policy gate.toml --junit gate.xml --markdown gate.md || status=$?
    # Artifacts are as public as the project, so this report quotes no texts.
    - if [ -f runs/latest/run.json ]; then fpguard report runs/latest --no-texts --out report.html; fi
    # A fail (1), an error (2) and an inconclusive result (3) all stop the pipeline.
    - exit $status
  artifacts:
    when: always
    reports:
      junit: gate.xml
    paths:
      - gate.md
      - report.html
      - runs/latest/summary.json
