"""Six whole programs in plain NumPy style. Each runs unchanged with NumPy, CuPy or shaderray as `xp`."""

import math


def heat(xp, u, steps):
    """Diffuse heat through a cube whose faces keep their temperature."""
    u = u.copy()
    for _ in range(steps):
        u[1:-1, 1:-1, 1:-1] += 0.1 * (
            u[2:, 1:-1, 1:-1]
            + u[:-2, 1:-1, 1:-1]
            + u[1:-1, 2:, 1:-1]
            + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:]
            + u[1:-1, 1:-1, :-2]
            - 6 * u[1:-1, 1:-1, 1:-1]
        )
    return (u,)


def fdtd(xp, ez, permittivity, steps):
    """Step Maxwell's equations on a Yee grid, in a metal box with an oscillator at its centre."""
    ez, (rows, columns) = ez.copy(), ez.shape
    hx = xp.zeros((rows, columns - 1), ez.dtype)
    hy = xp.zeros((rows - 1, columns), ez.dtype)
    gain = 0.5 / permittivity[1:-1, 1:-1]
    for step in range(steps):
        hx -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy += 0.5 * (ez[1:, :] - ez[:-1, :])
        ez[1:-1, 1:-1] += gain * ((hy[1:, 1:-1] - hy[:-1, 1:-1]) - (hx[1:-1, 1:] - hx[1:-1, :-1]))
        ez[rows // 2, columns // 2] += math.sin(0.2 * step)
    return ez, hx, hy


def n_body(xp, position, velocity, mass, steps):
    """Move bodies under their softened gravity, summed over every pair."""
    position, velocity, dt = position.copy(), velocity.copy(), 1e-3
    for _ in range(steps):
        offset = position[None, :, :] - position[:, None, :]
        distance = xp.sqrt((offset**2).sum(axis=2) + 0.01)
        acceleration = (offset * (mass / distance**3)[:, :, None]).sum(axis=1)
        velocity += dt * acceleration
        position += dt * velocity
    return position, velocity


def mandelbrot(xp, x, y, steps):
    """Count the steps for which each point of a grid stays within a radius of 2."""
    c = x[None, :] + 1j * y[:, None]
    z = xp.zeros_like(c)
    counts = xp.zeros(c.shape, xp.int32)
    for _ in range(steps):
        inside = xp.abs(z) <= 2
        z = xp.where(inside, z * z + c, z)
        counts += inside
    return (counts,)


def normal_cdf(xp, d):
    """Formula 26.2.17 of Abramowitz and Stegun, since NumPy has no error function."""
    k = 1 / (1 + 0.2316419 * xp.abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = xp.exp(-0.5 * d * d) / math.sqrt(2 * math.pi) * series
    return xp.where(d > 0, 1 - tail, tail)


def black_scholes(xp, price, strike, years, rate=0.02, volatility=0.3):
    """Price European calls and puts."""
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    n1, n2 = normal_cdf(xp, d1), normal_cdf(xp, d2)
    discounted = strike * xp.exp(-rate * years)
    return price * n1 - discounted * n2, discounted * (1 - n2) - price * (1 - n1)


def k_means(xp, points, steps, clusters=32):
    """Find the centres of clusters by Lloyd's algorithm."""
    centres = points[:clusters].copy()
    for _ in range(steps):
        distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        members = (labels[:, None] == xp.arange(clusters)).astype(points.dtype)
        centres = (members.T @ points) / members.sum(axis=0)[:, None]
    return (centres,)
