FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap busybox-static ca-certificates python3 \
        skopeo umoci wine wine64 \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /source/
RUN python -m venv /opt/rubric && /opt/rubric/bin/pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN /opt/rubric/bin/pip install --no-cache-dir --no-deps /source \
    && useradd --create-home --uid 1000 rubric \
    && install --directory --owner=rubric --mode=700 /data

ENV PATH=/opt/rubric/bin:$PATH RUBRIC_DATA=/data
USER rubric
EXPOSE 8000
CMD ["rubric", "run", "web", "--bind=0.0.0.0:8000"]
