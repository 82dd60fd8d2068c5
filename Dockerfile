FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/likewise \
 && /opt/likewise/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim-bookworm
# Harnesses run in this image. Build your own on top of it for any other language that they need.
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git git-lfs openssh-client perl \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home likewise \
 && install -d -o likewise -g likewise -m 700 /var/lib/likewise \
 && git config --system --add safe.directory '*'
COPY --from=build /opt/likewise /opt/likewise
ENV PATH=/opt/likewise/bin:$PATH LIKEWISE_HOME=/var/lib/likewise PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /home/likewise
EXPOSE 8000
ENTRYPOINT ["likewise"]
CMD ["serve", "--host", "0.0.0.0"]
