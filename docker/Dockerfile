FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
# PyTorch's CPU build comes first, since the default one brings gigabytes of GPU libraries.
RUN python -m venv /opt/stoa \
    && /opt/stoa/bin/pip install --no-cache-dir --constraint requirements.txt --no-deps \
        --index-url https://download.pytorch.org/whl/cpu torch \
    && /opt/stoa/bin/pip install --no-cache-dir --constraint requirements.txt '.[lbs]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home stoa
COPY --from=build /opt/stoa /opt/stoa
ENV PATH=/opt/stoa/bin:$PATH PYTHONUNBUFFERED=1 STOA_HOME=/home/stoa/state
USER 10001
WORKDIR /home/stoa
EXPOSE 8000
CMD ["stoa", "web", "--host", "0.0.0.0", "--port", "8000"]
