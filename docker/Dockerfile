# From the project's root:
#   docker build -f docker/Dockerfile -t hone:rocm .
#   docker build -f docker/Dockerfile -t hone:cuda --build-arg VENDOR=cuda .
ARG VENDOR=rocm
ARG ROCM_VERSION=6.3.3

FROM rocm/dev-ubuntu-24.04:${ROCM_VERSION} AS rocm-runtime

FROM rocm-runtime AS rocm-sdk

FROM nvidia/cuda:13.0.1-base-ubuntu24.04 AS cuda-runtime
RUN apt-get update \
 && apt-get install -y --no-install-recommends cuda-nvrtc-13-0 \
 && rm -rf /var/lib/apt/lists/*

FROM nvidia/cuda:13.0.1-devel-ubuntu24.04 AS cuda-sdk
RUN apt-get update \
 && apt-get install -y --no-install-recommends libamd-comgr-dev libamdhip64-dev \
 && rm -rf /var/lib/apt/lists/*

FROM ${VENDOR}-sdk AS build
ARG DEBIAN_FRONTEND=noninteractive
WORKDIR /src
COPY scripts/packages.txt scripts/
# Each SDK has its HIP headers already.
RUN apt-get update \
 && sed '/^libamd/d' scripts/packages.txt >/tmp/packages.txt \
 && xargs -a /tmp/packages.txt apt-get install -y --no-install-recommends file \
 && rm -rf /var/lib/apt/lists/*
COPY . .
RUN cmake -B build -G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
 && cmake --build build \
 && cpack --config build/CPackConfig.cmake -B /packages

FROM ${VENDOR}-runtime
ARG DEBIAN_FRONTEND=noninteractive
RUN --mount=from=build,source=/packages,target=/packages \
    apt-get update \
 && apt-get install -y --no-install-recommends /packages/*.deb \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --groups video --home-dir /var/lib/hone hone \
 && install -d -o hone -g hone -m 700 /var/lib/hone /run/hone
USER 10001:10001
# The defaults become /var/lib/hone/hone.db and unix:/run/hone/hone.sock.
ENV XDG_DATA_HOME=/var/lib XDG_RUNTIME_DIR=/run/hone
VOLUME /var/lib/hone
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["hone", "devices", "--server", "default"]
ENTRYPOINT ["hone"]
CMD ["serve"]
