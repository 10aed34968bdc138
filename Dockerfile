# Serves the bundle that is mounted at /bundle. docs/installing.md has the commands.
FROM python:3.14-slim AS install
COPY . /source
RUN python -m venv /opt/hedgerow && /opt/hedgerow/bin/pip install --no-cache-dir '/source/slim[serve]'

FROM python:3.14-slim
COPY --from=install /opt/hedgerow /opt/hedgerow
RUN useradd --create-home --uid 10001 hedgerow
USER 10001
ENV PATH=/opt/hedgerow/bin:$PATH
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=8s --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health', timeout=7)"]
CMD ["hedgerow", "serve", "/bundle", "--host", "0.0.0.0", "--port", "8000"]
