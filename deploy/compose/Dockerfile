# From the top of the repository: docker build -f deploy/compose/Dockerfile -t ranc:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/ranc && /opt/ranc/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/ranc /opt/ranc
# A new named volume takes its owner from this folder.
RUN useradd --uid 10001 --user-group --no-create-home ranc && install -d -o ranc -g ranc -m 700 /var/lib/ranc
ENV PATH=/opt/ranc/bin:$PATH
USER 10001:10001
WORKDIR /var/lib/ranc
ENTRYPOINT ["ranc"]
CMD ["--help"]
