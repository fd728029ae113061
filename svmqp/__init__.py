from svmqp.core.dataset import Dataset
from svmqp.core.kernels import *
from svmqp.core.errors import *
from svmqp.runner import solve
