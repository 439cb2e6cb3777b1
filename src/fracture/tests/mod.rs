mod check;
mod cuts;
mod hulls;
mod shapes;
