FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE NOTICE /source/
COPY src /source/src
RUN pip install --no-cache-dir '/source[service]' \
    && rm -r /source \
    && useradd --uid 1000 --create-home maskwatch \
    && install -d -m 700 -o maskwatch /data

USER maskwatch
VOLUME /data
EXPOSE 8470
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/healthz')"]
# The container's own loopback cannot be published, so `docker run -p` decides who can connect.
ENTRYPOINT ["maskwatch", "serve", "--data", "/data", "--host", "0.0.0.0", "--port", "8470"]
